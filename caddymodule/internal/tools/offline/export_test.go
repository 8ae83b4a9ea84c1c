package offline

var ErrorRoutesOf = (*Site).errorRoutes
