/* Names an instruction with ROCm's own disassembler, which is in every process that uses HIP. */
#include <dlfcn.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"
#include "shader/wave.h"

struct naming {
    const struct instruction *instruction;
    char *name;
    size_t name_bytes;
};

static uint64_t read_code(uint64_t from, char *to, uint64_t bytes, void *context)
{
    const struct instruction *instruction = ((struct naming *)context)->instruction;
    if (from >= sizeof instruction->words)
        return 0;
    bytes = min_u64(bytes, sizeof instruction->words - from);
    memcpy(to, (const char *)instruction->words + from, bytes);
    return bytes;
}

static void keep_name(const char *text, void *context)
{
    struct naming *naming = context;
    text += strspn(text, " \t");
    text_format(naming->name, naming->name_bytes, "%.*s", (int)strcspn(text, "\n\""), text);
}

static void skip_address(uint64_t address, void *context)
{
    (void)address, (void)context;
}

static void disassemble(void *library, const char *target, struct naming *naming)
{
    int (*create)(const char *, void *, void *, void *, uint64_t *) =
        dlsym(library, "amd_comgr_create_disassembly_info");
    int (*run)(uint64_t, uint64_t, void *, uint64_t *) =
        dlsym(library, "amd_comgr_disassemble_instruction");
    int (*destroy)(uint64_t) = dlsym(library, "amd_comgr_destroy_disassembly_info");
    uint64_t handle, bytes;
    if (create && run && destroy &&
        create(target, read_code, keep_name, skip_address, &handle) == 0) {
        run(handle, 0, naming, &bytes);
        destroy(handle);
    }
}

void instruction_name(const struct instruction *instruction, const struct gpu *gpu, char *name,
                      size_t name_bytes)
{
    static const char *const libraries[] = {"libamd_comgr.so.2", "libamd_comgr.so.3"};
    /* ROCm 6.3 does not know gfx950, whose instructions are nearly all gfx942's. */
    const char *target =
        gpu->gfx_version == 90010 ? "amdgcn-amd-amdhsa--gfx90a" : "amdgcn-amd-amdhsa--gfx942";
    text_format(name, name_bytes, "an instruction that llvm-mc --disassemble can name");
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        void *library = dlopen(libraries[i], RTLD_NOW | RTLD_NOLOAD);
        if (library) {
            disassemble(library, target, &(struct naming){instruction, name, name_bytes});
            dlclose(library);
        }
    }
}
