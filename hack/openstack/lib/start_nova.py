"""start_nova.py CELL0_URL CELL1_URL: runs all of Nova, with three fake hypervisors, in one process."""
import eventlet
eventlet.monkey_patch()
import json
import sys
import launch
from oslo_utils import netutils

# On import Nova guesses its address by pointing a socket at an outside one. Skip that.
netutils.get_my_ipv4 = lambda: "127.0.0.1"

from nova.cmd import manage

cell0, cell1 = sys.argv[1:]
for command in (["api_db", "sync"],
                ["cell_v2", "map_cell0", "--database_connection", cell0],
                ["db", "sync"],
                ["cell_v2", "create_cell", "--name", "cell1", "--transport-url", "fake:/",
                 "--database_connection", cell1]):
    launch.run_forked(manage.main, "nova", *command)

from nova import conf, config, context, objects, service
from nova.objects import host_mapping
from nova.virt import fake
from oslo_log import log


class GpuDriver(fake.FakeDriver):
    """The stock fake hypervisor, with two passthrough GPUs on compute-1."""

    def get_available_resource(self, nodename):
        resources = super().get_available_resource(nodename)
        resources["pci_passthrough_devices"] = json.dumps([
            dict(address=f"0000:8{n}:00.0", vendor_id="10de", product_id="20b0", label="gpu",
                 dev_type="type-PCI", status="available", numa_node=None, parent_addr=None)
            for n in range(2 if nodename == "compute-1" else 0)])
        return resources


fake.GpuDriver = GpuDriver
config.parse_args(["nova", "--config-file", f"{launch.ETC}/nova.conf"])
log.setup(conf.CONF, "nova")
objects.register_all()

for binary, host in [("conductor", "controller"), ("scheduler", "controller"),
                     ("compute", "compute-1"), ("compute", "compute-2"), ("compute", "compute-3")]:
    service.Service.create(binary=f"nova-{binary}", topic=binary, host=host).start()
host_mapping.discover_hosts(context.get_admin_context())
api = service.WSGIService("osapi_compute")
api.start()
api.wait()
