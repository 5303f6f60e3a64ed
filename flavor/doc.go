// Package flavor answers "what size?". It turns a [Spec] into a [Flavor] that a
// machine can boot with.
//
// A spec either names an existing flavor or describes one. A described flavor is
// created where the cloud is a [Creator]; otherwise the smallest that fits is
// taken from its [Catalog]. Equal specs of one owner share one created flavor,
// which stays until [Manager.Prune] finds it unused.
//
// Package machine does this for you. Use a [Manager] directly if you create
// machines some other way and only need a flavor ID.
package flavor
