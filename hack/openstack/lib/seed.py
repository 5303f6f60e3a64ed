"""seed.py identity|cloud BASE_PORT: fills the new cloud through its public APIs."""
import os
import sys
import time
import requests

base = int(sys.argv[2])
KEYSTONE, GLANCE, PLACEMENT, NEUTRON, NOVA = (f"http://127.0.0.1:{base + n}" for n in range(5))
with open(os.path.expanduser("~/etc/password")) as f:
    PASSWORD = f.read()


def call(user, method, url, body=None, data=None):
    who = {"name": user, "domain": {"id": "default"}}
    login = requests.post(f"{KEYSTONE}/v3/auth/tokens", timeout=60, json={"auth": {
        "identity": {"methods": ["password"], "password": {"user": {**who, "password": PASSWORD}}},
        "scope": {"project": who}}})
    login.raise_for_status()
    headers = {"X-Auth-Token": login.headers["X-Subject-Token"], "X-OpenStack-Nova-API-Version": "2.61"}
    if data:
        headers["Content-Type"] = "application/octet-stream"
    reply = requests.request(method, url, json=body, data=data, headers=headers, timeout=60)
    if not reply.ok:
        sys.exit(f"{method} {url}: {reply.status_code} {reply.text}")
    return reply.json() if reply.content else None


def create(url, kind, user="admin", /, **fields):
    return call(user, "POST", f"{url}/{kind}s", {kind: fields})[kind]["id"]


def find(kind, name):
    return call("admin", "GET", f"{KEYSTONE}/v3/{kind}s?name={name}")[f"{kind}s"][0]["id"]


def wait(what, done):
    deadline = time.monotonic() + 120
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"timed out waiting for {what}")
        time.sleep(0.5)


def upload(name):
    image = call("admin", "POST", f"{GLANCE}/v2/images", dict(
        name=name, visibility="public", disk_format="raw", container_format="bare"))["id"]
    call("admin", "PUT", f"{GLANCE}/v2/images/{image}/file", data=bytes(1 << 20))
    return image


def identity():
    v3 = f"{KEYSTONE}/v3"
    create(v3, "role", name="flavor-builder")
    for name, *roles in [("service", "admin"), ("tenant", "member"), ("other", "member"),
                         ("builder", "member", "flavor-builder")]:
        project = create(v3, "project", name=name, domain_id="default")
        user = create(v3, "user", name=name, domain_id="default", password=PASSWORD)
        for role in roles:
            call("admin", "PUT", f"{v3}/projects/{project}/users/{user}/roles/{find('role', role)}")
    for kind, url in [("image", GLANCE), ("placement", PLACEMENT), ("network", NEUTRON),
                      ("compute", f"{NOVA}/v2.1")]:
        service = create(v3, "service", type=kind, name=kind)
        create(v3, "endpoint", service_id=service, interface="public", region_id="RegionOne", url=url)


def cloud():
    nova, neutron = f"{NOVA}/v2.1", f"{NEUTRON}/v2.0"
    ids = {f"{name.upper()}_PROJECT_ID": find("project", name) for name in ("admin", "tenant", "other")}
    image = ids["IMAGE_ID"] = upload("node-image")
    for version in ("v1.34.3", "v1.35.0"):
        upload(f"node-{version}")
    # By default only a network's owner may set allowed address pairs on it.
    tenant = ids["TENANT_PROJECT_ID"]
    network = ids["NETWORK_ID"] = create(neutron, "network", name="shared", shared=True, project_id=tenant)
    create(neutron, "subnet", "tenant", name="shared-v4", network_id=network,
           ip_version=4, cidr="10.6.0.0/16", enable_dhcp=False)
    for name, vcpus in [("m1.small", 1), ("m1.medium", 2), ("m1.large", 4), ("gpu.a100", 1), ("gpu.h100", 1)]:
        create(nova, "flavor", id=name, name=name, vcpus=vcpus, ram=2048 * vcpus, disk=20)
    for alias in ("a100", "h100"):
        call("admin", "POST", f"{nova}/flavors/gpu.{alias}/os-extra_specs",
             {"extra_specs": {"pci_passthrough:alias": f"{alias}:1"}})
    call("admin", "PUT", f"{nova}/os-quota-sets/{tenant}", {"quota_set": dict(instances=100, cores=-1, ram=-1)})
    call("admin", "PUT", f"{neutron}/quotas/{tenant}", {"quota": dict(port=-1)})

    server = create(nova, "server", "tenant", name="probe", imageRef=image, flavorRef="m1.small",
                    networks=[{"uuid": network}])

    def servers():
        return call("tenant", "GET", f"{nova}/servers/detail")["servers"]

    wait("the probe to be built", lambda: servers()[0]["status"] != "BUILD")
    if servers()[0]["status"] != "ACTIVE":
        sys.exit(f"the probe did not boot: {servers()[0].get('fault')}")
    call("tenant", "DELETE", f"{nova}/servers/{server}")
    wait("the probe to be deleted", lambda: not servers())
    with open(os.path.expanduser("~/ids.env"), "w") as out:
        out.writelines(f"{key}={value}\n" for key, value in ids.items())


{"identity": identity, "cloud": cloud}[sys.argv[1]]()
