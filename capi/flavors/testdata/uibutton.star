# Stands in for Tilt's uibutton extension, which Tilt would download. Each button becomes a
# resource, so that the test can see it.
location = None

def text_input(name, **kwargs):
    return name

def cmd_button(name, argv, **kwargs):
    local_resource("button " + name, cmd = argv, auto_init = False)
