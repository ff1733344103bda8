# In layer order: a folder includes only from itself and those before it. tools/lint holds this.
add_subdirectory(base)
add_subdirectory(topology)
add_subdirectory(route)
add_subdirectory(diagnose)
