#include "method/method.h"

#include "base/clock.h"

bool method_check_sees_gpu(const struct method_config *config, int gpu, struct error *error)
{
    return config->sharing == SHARING_NONE || gpu == (int)config->home_gpu ||
           FAIL(error, ERROR_FAULT, "the worker of gpu%u was asked to use gpu%d", config->home_gpu,
                gpu);
}

bool method_wait(const struct method *method, struct lane *lane, uint64_t timeout_ns,
                 struct error *error)
{
    struct spin spin = {.timeout_ns = timeout_ns};
    enum lane_state state = LANE_WAITING;
    for (bool in_time = true; in_time;) {
        in_time = spin_again(&spin);
        if (!method->poll(lane, &state, error))
            return false;
        if (state == LANE_DONE)
            return true;
    }
    method->explain_hang(lane, error);
    return false;
}

bool method_copy_and_wait(const struct method *method, struct lane *lane,
                          const struct submission *submission, uint64_t timeout_ns,
                          struct error *error)
{
    return method->arm(lane, submission, error) &&
           (!method->build || method->build(lane, submission, error)) &&
           method->post(lane, submission, error) && method_wait(method, lane, timeout_ns, error);
}
