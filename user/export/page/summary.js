// The top of a process's page: what it is, how far to trust the figures, the causes, the totals.

function provenance(snapshot) {
    const how = !snapshot.hasHistory
        ? 'Inspected without probes'
        : `Level ${snapshot.level} for ${durationText(snapshot.duration)}`;

    return `${how}, ${dateText(snapshot.time)}, on ${snapshot.host} (Linux ${snapshot.kernel})`;
}

// Whether it should have every event and does not, or never could.
function isInexact(report, process) {
    return !process.exact && report.latest.hasHistory;
}

function inexactness(report, process) {
    if (process.isDiff)
        return 'Not exact: at least one of the snapshots is not.';
    if (process.lostEvents)
        return `Not exact: ${counted(process.lostEvents, 'event')} lost, so live figures may be ` +
               'too high or too low.';
    if (report.latest.level === 'sampled')
        return 'Not exact: level sampled sees allocations only in bursts, so its sites are inferred.';
    return report.latest.hasTouches
        ? `Not exact: level ${report.latest.level} samples page faults, and blames whoever touched ` +
          'a page first.'
        : 'Not exact: some allocations or mappings were not seen.';
}

function exitNotice(process) {
    const cause = process.oomKilled ? 'The OOM killer ended this process' : 'This process has exited';
    const reading = process.wasRead && !process.isDiff
        ? `, with resident figures read ${durationText(process.readingAge)} before`
        : '';

    return `${cause}. These are its tables then${reading}.`;
}

function caveats(report, process) {
    return element(
        'div', {id: 'caveats', role: 'alert'},
        isInexact(report, process) && element('p.banner.severe', inexactness(report, process)),
        [process.staleNotice, ...process.warnings].filter(Boolean).map(
            text => element('p.banner.warning', element('b', 'Warning: '), text)),
        process.exited && element(process.oomKilled ? 'p.banner.severe' : 'p.banner',
                                  exitNotice(process)));
}

function tile(process, column, remark) {
    const {total} = process;
    const amount = total[column];
    const exact = total.sides?.map(side => exactSizeText(side[column])).join(' → ');

    return element(
        'div.tile', {id: `total-${column}`}, element('h3', COLUMN_TITLES[column]),
        isMeasured(process, column) ? [
            element('strong', exact ? changeCell(amount, roundSizeText(amount))
                                    : roundSizeText(amount)),
            element('p.exact', exact ? signed(amount, exactSizeText(amount)) : exactSizeText(amount)),
            element('p', exact ?? remark),
        ] : element('strong.faint', 'not measured'));
}

function tiles(process) {
    const {total} = process;

    return element(
        'div.tiles',
        tile(process, 'resident', 'in RAM: the RSS'),
        tile(process, 'malloc', `${counted(total.count, 'block')}, peak ${roundSizeText(total.peak)}`),
        tile(process, 'committed', 'mapped and accessible'),
        tile(process, 'reserved', 'address space'));
}

function readings(process) {
    const size = (name, bytes) => bytes > 0 && [name, sizeText(bytes)];
    const limit = process.cgroupLimit ? ` of ${sizeText(process.cgroupLimit)}` : '';
    const pairs = [
        process.wasRead && ['Threads', countText(process.threadCount)],
        size('Kernel\'s RSS', process.rss),
        size('PSS', process.pss),
        size('Swap', process.swap),
        size('Transparent huge pages', process.transparentHuge),
        size('Hugetlb, outside RSS', process.hugetlb),
        ...askRuntimes(process, 'readings'),
        process.allocators.length > 0 && ['Allocators', process.allocators.join(', ')],
        process.hasHeap && [`${process.heapAllocator} heap`, `${sizeText(process.heapInUse)} in use, ` +
            `${sizeText(process.heapFreeResident)} free but resident` +
            (process.arenas > 0 ? `, ${counted(process.arenas, 'arena')}` : '')],
        process.cgroup && ['cgroup', `${sizeText(process.cgroupUsage)}${limit} used in ${process.cgroup}`],
        process.lostStacks > 0 && ['Lost stacks', countText(process.lostStacks)],
    ];

    return element('p.readings', pairs.filter(Boolean).map(
        ([name, value]) => element('span', element('span.faint', `${name} `), value)));
}

function summarySection({report, process}) {
    const sides = report.isDiff ? ['Old: ', 'New: '] : [''];
    const verdict = isInexact(report, process) ? element('span.badge.severe', 'NOT EXACT')
                                               : report.latest.hasHistory && element('span.badge', 'exact');

    return element(
        'div', {id: 'summary'},
        element('h1', report.isDiff && 'Changes in ', process.comm,
                element('span.faint', ` ${process.pid}`), verdict),
        element('p.command', {title: process.cmdline}, process.cmdline),
        report.snapshots.map((snapshot, index) => note(sides[index] + provenance(snapshot))),
        caveats(report, process),
        process.findings?.length > 0 &&
            element('ul', {id: 'findings'}, process.findings.map(text => element('li', text))),
        tiles(process),
        !process.isDiff && readings(process));
}
