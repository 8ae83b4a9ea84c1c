// Package guard keeps every spelling of a URL from getting round a path rule. It only takes away:
// a back end gets what it would have got without the guard, perhaps less a header, or it gets nothing.
//
// The guard stands in the place of each route's matchers, which it calls a slot. Take this site:
//
//	normalize_url
//	basic_auth /admin/* { … }
//	reverse_proxy localhost:9000
//
// A request for /admin;x/users has a reading, /admin/users, which is how Tomcat parses it.
//
//  1. Caddy asks the slot of basic_auth, and the slot asks the real matcher: no (slot.go).
//  2. The slot asks the same matcher about each reading: yes. A back end lies ahead, so the
//     difference matters, and the request is refused (readings.go).
//  3. The slot's error climbs back to the directive, which writes the 400 (stop.go).
//
// A request for /index.php/admin/users has an alias, /admin/users, which Symfony serves from the same place.
//
//  1. Caddy asks the slot of basic_auth: no. There are no readings.
//  2. The pattern matches the alias and not the request. So the guard keeps a twin, which is the
//     request as it is now, with the alias for its URL. Nothing runs yet (fork.go).
//  3. Caddy asks the slot of reverse_proxy: yes. That is the door to a back end (door.go).
//  4. The twin walks on from its fork, and meets basic_auth. A second walk runs that check (walk.go).
//  5. If it fails, the client gets its 401 (answer.go). If not, the request goes on as it was.
package guard
