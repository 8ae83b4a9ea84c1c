<?php
(new mysqli('localhost', 'root', '', '', 0, '{dir}/mariadb.sock'))->query('CREATE DATABASE wordpress');

define('WP_INSTALLING', true);
require __DIR__ . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Blog', 'annlee', 'ann@example.invalid', true);
$wp_rewrite->set_permalink_structure('/%postname%/');
delete_option('rewrite_rules');
