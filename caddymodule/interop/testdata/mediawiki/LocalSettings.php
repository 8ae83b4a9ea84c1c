<?php
require __DIR__ . '/installed/LocalSettings.php';

$wgServer = 'http://' . ($_SERVER['HTTP_HOST'] ?? 'localhost');
$wgArticlePath = '/wiki/$1';
$wgUsePathInfo = true;
$wgCacheDirectory = __DIR__ . '/cache';
$wgJobRunRate = 0;
