#include "commands/doctor/findings.h"

#include <string.h>

#include "base/text.h"

enum {
    CASES_NAMED = 4
};

const char *severity_name(enum severity severity)
{
    static const char *const NAMES[] = {
        [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_INFO] = "info"};
    return NAMES[severity];
}

void findings_add(struct findings *findings, enum severity severity, const char *id,
                  const char *fix, const char *format, ...)
{
    struct finding finding = {.id = id, .severity = severity};
    TEXT_APPEND_ARGUMENTS(finding.message, format);
    TEXT_FORMAT(finding.fix, "%s", fix);
    text_make_printable(finding.message);
    text_make_printable(finding.fix);

    /* When the list is full, the mildest finding gives way. */
    size_t place = findings->count;
    while (place > 0 && findings->items[place - 1].severity > severity)
        place--;
    if (place == MAX_FINDINGS)
        return;
    findings->count += findings->count < MAX_FINDINGS;
    memmove(&findings->items[place + 1], &findings->items[place],
            (findings->count - 1 - place) * sizeof finding);
    findings->items[place] = finding;
}

size_t findings_count(const struct findings *findings, enum severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].severity == severity;
    return count;
}

void cases_add(struct cases *cases, const char *format, ...)
{
    if (cases->count++ != cases->named_count || cases->named_count == CASES_NAMED)
        return;
    char text[sizeof cases->named] = "";
    TEXT_APPEND_ARGUMENTS(text, format);
    if (cases->named_count > 0 && strlen(cases->named) + strlen("; ") + strlen(text) >= sizeof text)
        return;
    TEXT_APPEND(cases->named, "%s%s", cases->named_count > 0 ? "; " : "", text);
    cases->named_count++;
}

void findings_add_cases(struct findings *findings, enum severity severity, const char *id,
                        const struct cases *cases, const char *what, const char *fix)
{
    char rest[32] = "";
    if (cases->count > cases->named_count)
        TEXT_FORMAT(rest, "; and %zu more", cases->count - cases->named_count);
    if (cases->count > 0)
        findings_add(findings, severity, id, fix, "%s: %s%s.", what, cases->named, rest);
}

void findings_collect(const struct evidence *evidence, struct findings *findings)
{
    findings->count = 0;
    check_access(evidence, findings);
    check_board(evidence, findings);
    check_links(evidence, findings);
    check_engines(evidence, findings);
    check_host(evidence, findings);
    check_software(evidence, findings);
    check_fabric(evidence, findings);
}
