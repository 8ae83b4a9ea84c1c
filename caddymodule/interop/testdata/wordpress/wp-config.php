<?php
define('DB_HOST', 'localhost:{dir}/mariadb.sock');
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
$table_prefix = 'wp_';

// Caddy's port changes with each load.
define('WP_HOME', 'http://' . ($_SERVER['HTTP_HOST'] ?? 'localhost'));
define('WP_SITEURL', WP_HOME);
define('DISABLE_WP_CRON', true);

// WordPress contacts no one, by mail or by HTTP.
function wp_mail() {
    return true;
}
require_once __DIR__ . '/wp-includes/plugin.php';
add_filter('pre_http_request', fn () => new WP_Error('offline'));

defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
