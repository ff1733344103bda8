# Reads lines of: work, least ratio, most ratio, our figure, their figure. Prints a Markdown table
# with a row for each work. A spread is the range over the rounds, as a share of the median.

function sort_into(sorted, values, work,    i, j, value) {
    for (i = 1; i <= count[work]; i++) {
        value = values[work, i] + 0
        for (j = i; j > 1 && sorted[j - 1] > value; j--)
            sorted[j] = sorted[j - 1]
        sorted[j] = value
    }
}

function median(sorted, n) {
    return (sorted[int((n + 1) / 2)] + sorted[int(n / 2) + 1]) / 2
}

function with_spread(values, work,    sorted, n) {
    n = count[work]
    sort_into(sorted, values, work)
    return sprintf("%.4g (%.1f%%)", median(sorted, n),
                   100 * (sorted[n] - sorted[1]) / median(sorted, n))
}

{
    if (!count[$1]++)
        works[++work_count] = $1
    least[$1] = $2
    most[$1] = $3
    ours[$1, count[$1]] = $4
    theirs[$1, count[$1]] = $5
    ratios[$1, count[$1]] = $4 / $5
}

END {
    print "| Work | Ours (spread) | Against (spread) | Median ratio (range) | Target |"
    print "|---|---|---|---|---|"
    for (w = 1; w <= work_count; w++) {
        work = works[w]
        sort_into(ranked, ratios, work)
        ratio = median(ranked, count[work])
        low = least[work]
        high = most[work]
        target = low == "-" ? "at most " high : high == "-" ? "at least " low : low " to " high
        is_met = (low == "-" || ratio >= low + 0) && (high == "-" || ratio <= high + 0)
        printf "| %s | %s | %s | %.3f (%.3f to %.3f) | %s%s |\n", work, with_spread(ours, work),
               with_spread(theirs, work), ratio, ranked[1], ranked[count[work]], target,
               is_met ? "" : ": **missed**"
    }
}
