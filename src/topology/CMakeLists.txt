add_layer(topology
  SOURCES capture.c fabric.c files.c host.c host_memory.c kfd_version.c links.c machine.c nodes.c parts.c pci.c properties.c reader.c
          counters.c defects.c kernel_log.c link_limits.c nics.c relations.c serials.c users.c visibility.c
  USES base dep::jansson)
