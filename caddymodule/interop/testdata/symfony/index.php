<?php
require '/usr/share/php/Symfony/Component/HttpFoundation/autoload.php';
require '/usr/share/php/Symfony/Component/Routing/autoload.php';

use Symfony\Component\HttpFoundation\{Request, Response};
use Symfony\Component\Routing\{RequestContext, Route, RouteCollection};
use Symfony\Component\Routing\Exception\ResourceNotFoundException;
use Symfony\Component\Routing\Matcher\UrlMatcher;

$routes = new RouteCollection();
$routes->add('admin', new Route('/admin/{rest}', [], ['rest' => '.*']));
$routes->add('public', new Route('/public/{rest}', [], ['rest' => '.*']));
$routes->add('metrics', new Route('/metrics'));
$routes->add('report', new Route('/report.csv'));
$routes->add('secrets', new Route('/users/{id}/secrets'));

$request = Request::createFromGlobals();
try {
    $name = (new UrlMatcher($routes, (new RequestContext())->fromRequest($request)))->matchRequest($request)['_route'];
} catch (ResourceNotFoundException) {
    $name = 'other';
}
(new Response($name, 200, ['X-Target' => $_SERVER['REQUEST_URI']]))->send();
