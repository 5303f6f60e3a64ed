package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"

	"github.com/billet-go/billet"
	"github.com/billet-go/billet/azure"
	"github.com/billet-go/billet/headers"
)

// sample is sent to the simulator if no header is given.
const sample = "AKSHTTPCustomFeatures=Microsoft.ContainerService/LocalDNSPreview"

type config struct {
	// subscription is empty for the simulator.
	subscription string
	request      azure.PoolRequest
}

// parseFlags returns nil if there is nothing to run.
func parseFlags(args []string, stderr io.Writer) (*config, error) {
	c := &config{request: azure.PoolRequest{Key: billet.Key{Owner: "aks-headers-example"}, Journal: &billet.MemoryJournal{}}}
	req := &c.request
	var lists, annotations []string

	flags := flag.NewFlagSet("aks-headers", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Func("aks-custom-headers", "headers as az takes them: `NAME=VALUE,...`", collect(&lists))
	flags.Func("annotation", "an annotation, as `KEY=VALUE`; may be repeated", collect(&annotations))
	flags.BoolVar(&req.HeadersOnCreateOnly, "create-only", false, "keep the headers off the update")
	flags.StringVar(&req.Key.Name, "pool", "hdrs", "the pool's `name`")
	flags.StringVar(&req.Spec.Flavor.Name, "size", "Standard_D2s_v5", "the pool's VM `size`")
	flags.StringVar((*string)(&req.Spec.OS), "os", "Linux", "the pool's `OS`: Linux or Windows")
	flags.StringVar(&c.subscription, "subscription", "", "run on the real subscription with this `ID`, which costs money")
	flags.StringVar(&req.Cluster.ResourceGroup, "resource-group", "", "the real cluster's resource `group`")
	flags.StringVar(&req.Cluster.Name, "cluster", "", "the real cluster's `name`")

	err := flags.Parse(args)
	switch live := c.subscription != ""; {
	case errors.Is(err, flag.ErrHelp):
		return nil, nil
	case err != nil:
		return nil, err
	case flags.NArg() > 0:
		return nil, errors.New("takes only flags; give headers with -aks-custom-headers or -annotation")
	case live != (req.Cluster.ResourceGroup != "") || live != (req.Cluster.Name != ""):
		return nil, errors.New("-subscription, -resource-group and -cluster go together")
	case len(lists) > 1:
		return nil, errors.New("-aks-custom-headers is given twice; separate headers with commas")
	case len(lists) > 0 && len(annotations) > 0:
		return nil, errors.New("give -aks-custom-headers or -annotation, not both")
	case live && len(lists) == 0 && len(annotations) == 0:
		return nil, errors.New("a real subscription needs -aks-custom-headers or -annotation")
	case !live:
		req.Cluster = azure.ClusterRef{ResourceGroup: "demo", Name: "aks"}
	}
	if len(annotations) > 0 {
		req.Headers, err = fromAnnotations(annotations, stderr)
	} else if req.Headers, err = headers.Parse(append(lists, sample)[0]); err != nil {
		err = fmt.Errorf("-aks-custom-headers: %w", err)
	} else if req.Headers.Len() == 0 {
		err = errors.New("-aks-custom-headers names no header")
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// collect leaves the checking for later: the flag package would print a bad value.
func collect(values *[]string) func(string) error {
	return func(text string) error {
		*values = append(*values, text)
		return nil
	}
}

func fromAnnotations(pairs []string, stderr io.Writer) (headers.Set, error) {
	annotations := map[string]string{}
	for i, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return headers.Set{}, fmt.Errorf("-annotation number %d must be KEY=VALUE", i+1)
		}
		if _, twice := annotations[key]; twice {
			return headers.Set{}, fmt.Errorf("-annotation %q is given twice", key)
		}
		annotations[key] = value
		if one, err := headers.FromAnnotations(map[string]string{key: value}); err == nil && one.Len() == 0 {
			_, _ = fmt.Fprintf(stderr, "ignoring the annotation %q, which names no header\n", key)
		}
	}
	set, err := headers.FromAnnotations(annotations)
	if err == nil && set.Len() == 0 {
		err = fmt.Errorf("no annotation begins with %s", headers.AnnotationPrefix)
	}
	return set, err
}
