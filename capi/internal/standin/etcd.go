package standin

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	etcd "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/billet-go/billet/capi/internal/testenv"
)

// member is the etcd of one control-plane machine. It holds no data, but the control-plane
// provider reads its health, moves its leadership and removes it, as it would any.
type member struct {
	// secure is for that provider, and plain for us.
	secure, plain, peer string
	// stop is nil until it has been started.
	stop func()
}

func newMember() (*member, error) {
	var (
		m    member
		errs [3]error
	)
	m.secure, errs[0] = testenv.FreeAddress()
	m.plain, errs[1] = testenv.FreeAddress()
	m.peer, errs[2] = testenv.FreeAddress()
	return &m, errors.Join(errs[:]...)
}

func (c *Cluster) startMember(ctx context.Context, n *node) (err error) {
	if n.etcd == nil {
		m, err := newMember()
		if err != nil {
			return err
		}
		c.mu.Lock()
		n.etcd = m
		c.mu.Unlock()
	}
	m, peer := n.etcd, "http://"+n.etcd.peer
	if m.stop != nil {
		return nil
	}
	state, peers := "new", []string{n.name() + "=" + peer}
	if !n.first {
		members, err := c.addMember(ctx, peer)
		if err != nil {
			return err
		}
		state, peers = "existing", nil
		for _, other := range members {
			peers = append(peers, cmp.Or(other.Name, n.name())+"="+other.PeerURLs[0])
		}
	}
	dir, err := c.serverDir("etcd", n.authority("etcd/ca"))
	if err != nil {
		return err
	}
	m.stop, err = c.run(dir, "etcd", "--name="+n.name(), "--data-dir=data", "--unsafe-no-fsync",
		"--listen-client-urls=https://"+m.secure+",http://"+m.plain, "--advertise-client-urls=https://"+m.secure,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer,
		"--initial-cluster="+strings.Join(peers, ","), "--initial-cluster-state="+state,
		"--cert-file=tls.crt", "--key-file=tls.key", "--trusted-ca-file=ca.crt", "--client-cert-auth",
		"--heartbeat-interval=300", "--election-timeout=3000", // a busy machine is no reason for an election
	)
	return err
}

// addMember announces a peer unless it is known, and returns all members.
func (c *Cluster) addMember(ctx context.Context, peer string) ([]*etcdserverpb.Member, error) {
	var endpoints []string
	for _, n := range c.nodes {
		if n.etcd != nil && n.etcd.stop != nil {
			endpoints = append(endpoints, "http://"+n.etcd.plain)
		}
	}
	client, err := etcd.New(etcd.Config{Endpoints: endpoints, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	defer client.Close()
	list, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(list.Members, func(m *etcdserverpb.Member) bool { return m.PeerURLs[0] == peer }) {
		return list.Members, nil
	}
	added, err := client.MemberAdd(ctx, []string{peer})
	if err != nil {
		return nil, err
	}
	return added.Members, nil
}
