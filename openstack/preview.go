package openstack

import "github.com/billet-go/billet/flavor"

var _ flavor.Creator = (*creator)(nil)

// PreviewFlavor implements [flavor.Creator].
func (c *creator) PreviewFlavor(b flavor.Blueprint) flavor.Flavor {
	s := b.Spec
	return novaFlavor{
		ID: b.ID, Name: b.Name, Description: describe(b, c.project, false), VCPUs: s.VCPUs, RAM: s.MemoryMiB,
		Disk: s.RootDiskGiB, Ephemeral: s.EphemeralDiskGiB, Swap: swapSize(s.SwapMiB), ExtraSpecs: extraSpecsFor(s),
	}.flavor()
}
