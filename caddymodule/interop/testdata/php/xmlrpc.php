<?php
// A script that runs without the front controller.
header('X-Target: ' . $_SERVER['REQUEST_URI']);
echo 'script';
