// Package normalize gives an HTTP request target one canonical path and query,
// or refuses it.
//
// [Target] applies the default policy, which respells a target without changing
// what it means to a back end. [New] builds a [Normalizer] for any other [Policy].
//
// Everything works on bytes, in linear time (the query options that compare
// names take O(n log n)). Under every policy, normalizing twice equals
// normalizing once, a canonical target costs no allocation, and a rewritten
// one costs one, unless a charset has to be converted.
// [Normalizer.AppendNormalize] saves that one too.
package normalize
