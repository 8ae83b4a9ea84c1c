<?php
// A front controller without a framework.
$path = rawurldecode((string) parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH));
$routes = [
    'admin' => '~^/admin/~',
    'public' => '~^/public/~',
    'metrics' => '~^/metrics$~',
    'report' => '~^/report\.csv$~',
    'secrets' => '~^/users/[^/]+/secrets$~',
];
header('X-Target: ' . $_SERVER['REQUEST_URI']);
echo array_key_first(array_filter($routes, fn ($pattern) => preg_match($pattern, $path))) ?? 'other';
