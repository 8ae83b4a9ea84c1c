<?php
// A script that a client has uploaded.
header('X-Target: ' . $_SERVER['REQUEST_URI']);
echo 'upload';
