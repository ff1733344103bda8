#include "method/methods.h"

const struct method_description METHODS[] = {
#define METHOD(id, name, ...) {.traits = __VA_ARGS__},
#include "method/table.def"
#undef METHOD
};

const char *const METHOD_NAMES[] = {
#define METHOD(id, name, ...) name,
#include "method/table.def"
#undef METHOD
    NULL};

uint32_t methods_with(unsigned traits)
{
    uint32_t methods = 0;
    FOR_EACH_METHOD (method)
        methods |= (uint32_t)((METHODS[method].traits & traits) != 0) << method;
    return methods;
}
