# cmake -DDIRECTORY=dir -DTARGETS=a,b -DOUTPUT=file.c -P Embed.cmake
# Writes the table that gpu/launch.h declares, from dir/<target>.bin.
string(REPLACE "," ";" targets "${TARGETS}")
set(arrays "")
set(rows "")
foreach(target IN LISTS targets)
  file(READ ${DIRECTORY}/${target}.bin hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
  # PTX is text and must end in a NUL; a code object is read in place and must be aligned.
  string(APPEND arrays "static _Alignas(64) const unsigned char ${target}[] = {${bytes}0};\n")
  string(APPEND rows "{\"${target}\", ${target}, sizeof ${target}},")
endforeach()
file(WRITE ${OUTPUT} "#include \"gpu/launch.h\"\n${arrays}"
           "const struct kernel_image KERNEL_IMAGES[] = {${rows}{0}};\n")
