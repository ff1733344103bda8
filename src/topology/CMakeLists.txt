add_layer(topology
  SOURCES files.c kfd_version.c links.c machine.c nodes.c parts.c pci.c properties.c reader.c
          relations.c users.c visibility.c
  USES base dep::jansson)
