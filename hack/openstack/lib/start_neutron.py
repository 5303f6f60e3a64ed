"""start_neutron.py DATABASE_URL: serves Neutron."""
from neutron.cmd.eventlet import server  # first: it patches the standard library
import sys
import launch
import sqlalchemy
from neutron.db.migration.models import head
from neutron.server import wsgi_eventlet

# Creating the tables from the models is much faster than replaying every migration.
head.get_metadata().create_all(sqlalchemy.create_engine(sys.argv[1]))
# Workers would be child processes that only serve agents, and there are no agents.
wsgi_eventlet.start_api_and_rpc_workers = lambda api: api.wait()
launch.run(server.main, "neutron")
