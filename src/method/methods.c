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

uint32_t methods_with(enum method_trait trait)
{
    uint32_t methods = 0;
    FOR_EACH_METHOD (method)
        methods |= (uint32_t)method_has(method, trait) << method;
    return methods;
}
