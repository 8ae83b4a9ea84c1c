<?php
// A front controller, routing as the common frameworks do.
$path = rawurldecode((string) parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH));
header('X-Target: ' . $_SERVER['REQUEST_URI']);
echo preg_match('~^/(admin|public)/~', $path, $zone) ? $zone[1] : 'other';
