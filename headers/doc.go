// Package headers carries custom HTTP headers from a Kubernetes annotation or a
// command-line flag to the cloud requests that they are meant for, and to no
// others. AKS uses such headers to switch on preview features.
//
// There are three steps. [FromAnnotations] or [Parse] makes a validated [Set].
// [NewContext] attaches it to one call. A [Transport] under the SDK's client
// puts it on the requests that the cloud's [Scope] picks.
//
// Clouds do not echo these headers and mostly act on them at creation, so a
// webhook should keep them fixed with [ValidateUpdate].
//
// Values may be sensitive: they appear in no error, and a Set prints and logs
// its names only.
package headers
