// What the report and each process are, how far to trust their figures, and the totals.

function provenance(snapshot) {
    const how = !snapshot.hasHistory
        ? 'Inspected without probes'
        : `Level ${snapshot.level} for ${durationText(snapshot.duration)}`;

    return `${how}, ${dateText(snapshot.time)}, on ${snapshot.host} (Linux ${snapshot.kernel})`;
}

// Whether it should have every event and does not, or never could.
function isInexact(process) {
    return !process.exact && report.latest.hasHistory;
}

function inexactness(process) {
    if (process.isDiff)
        return 'Not exact: at least one of the snapshots is not.';
    if (process.lostEvents)
        return `Not exact: ${counted(process.lostEvents, 'event')} lost, so live figures may be ` +
               'too high or too low.';
    if (report.latest.hasSamples)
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

function caveats(process) {
    return element(
        'div', {id: 'caveats', role: 'alert'},
        isInexact(process) && element('p.banner.severe', inexactness(process)),
        [process.staleNotice, ...process.warnings].filter(Boolean).map(text => warning(text)),
        process.exited && element(process.oomKilled ? 'p.banner.severe' : 'p.banner',
                                  exitNotice(process)));
}

function tile(process, column, remark) {
    const {total} = process;
    const amount = total[column];
    const exact = total.sides?.map(side => exactSizeText(side[column])).join(' → ');
    const census = column === 'malloc' && !process.isDiff && process.census &&
                   `the census found ${roundSizeText(process.census.bytes)} in blocks`;

    return element(
        'div.tile', {id: `total-${column}`}, element('h3', COLUMN_TITLES[column]),
        isMeasured(process, column) ? [
            element('strong', estimatedIf(isEstimated(process, column), exact
                ? changeCell(amount, roundSizeText(amount)) : roundSizeText(amount))),
            element('p.exact', exact ? signed(amount, exactSizeText(amount)) : exactSizeText(amount)),
            element('p', exact ?? remark),
        ] : [element('strong.faint', 'not measured'), census && element('p', census)]);
}

function tiles(process) {
    const {total} = process;

    return element('div.tiles', tile(process, 'resident', 'in RAM: the RSS'),
                   tile(process, 'malloc',
                        `${counted(total.count, 'block')}, peak ${roundSizeText(total.peak)}`),
                   tile(process, 'committed', 'mapped and accessible'),
                   tile(process, 'reserved', 'address space'));
}

function readings(process) {
    const size = (name, bytes) => bytes > 0 && [name, sizeText(bytes)];
    const limit = process.cgroupLimit ? ` of ${sizeText(process.cgroupLimit)}` : '';

    return readingList([
        process.threadCount > 0 && ['Threads', countText(process.threadCount)],
        size('Kernel\'s RSS', process.rss),
        size('PSS', process.pss),
        size('Swap', process.swap),
        size('Transparent huge pages', process.transparentHuge),
        size('Hugetlb, outside RSS', process.hugetlb),
        ...askRuntimes(process, 'readings'),
        process.allocators.length > 0 && ['Allocators', process.allocators.join(', ')],
        process.cgroupUsage > 0 && !report.cgroups.some(cgroup => cgroup.path === process.cgroup) &&
            ['cgroup', `${sizeText(process.cgroupUsage)}${limit} used in ${process.cgroup}`],
        process.lostStacks > 0 && ['Lost stacks', countText(process.lostStacks)],
    ]);
}

function exactness(process) {
    return isInexact(process) ? element('span.badge.severe', 'NOT EXACT')
                              : report.latest.hasHistory && element('span.badge', 'exact');
}

function processTitle(tag, process) {
    return [
        element(tag, report.isDiff && 'Changes in ', process.comm,
                element('span.faint', ` ${process.pid}`), exactness(process)),
        element('p.command', {title: process.cmdline}, process.cmdline),
    ];
}

function reportTitle() {
    const {processes, lead} = report;
    const several = counted(processes.length, 'process', 'processes');

    return !lead ? 'No process was traced'
         : report.isService ? `${processes[0].comm}: a service of ${several}`
         : report.isDiff ? `Changes in ${several}` : several;
}

function titleBlock() {
    const sides = report.isDiff ? ['Old: ', 'New: '] : [''];

    return element(
        'div', {id: 'title'},
        report.processes.length === 1 ? processTitle('h1', report.lead)
                                      : element('h1', reportTitle()),
        report.snapshots.map((snapshot, index) => note(sides[index] + provenance(snapshot))));
}

function summarySection({process}) {
    const isOneOfMany = report.processes.length > 1;

    return element(
        'section', {id: 'summary', tabIndex: -1, ariaLabel: 'Totals'},
        isOneOfMany && processTitle('h2', process), caveats(process), tiles(process),
        !process.isDiff && [
            live(() => readings(process)),
            isOneOfMany &&
                [process !== report.lead && remarksOn(process), live(() => ownCauses(process))],
        ]);
}
