# cmake -DREADELF=program -DBINARIES=a;b -DOUTPUT=file -P OldestGlibc.cmake
# Writes the newest glibc version that any of the binaries asks for: the oldest that runs them all.
execute_process(COMMAND ${READELF} --version-info --wide ${BINARIES} OUTPUT_VARIABLE text
                COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE GLIBC_ABI_DT_RELR GLIBC_2.36 text "${text}") # the release that added it
string(REGEX MATCHALL "GLIBC_[0-9.]+" versions "${text}")
list(SORT versions COMPARE NATURAL)
list(POP_BACK versions newest)
string(REPLACE GLIBC_ "" newest ${newest})
file(WRITE ${OUTPUT} "${newest}\n")
