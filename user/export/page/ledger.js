// The ledger: a bar whose parts add up to the total, and its table.

const LEDGER_COLUMNS = ['resident', 'committed', 'reserved', 'malloc'];

function categoryToggle(view, row) {
    return {category: view.category() === row.name ? null : row.name};
}

function ledgerBars(view, palette, rows, column, byCategory) {
    const {process} = view;
    const ordered =
        [...rows].sort((a, b) => (b.sides?.[1] ?? b)[column] - (a.sides?.[1] ?? a)[column]);
    const partsOf = usageOf => ordered.map(row => ({
        name: row.name, amount: usageOf(row)[column], colour: palette.colour(row.name),
        changes: byCategory && categoryToggle(view, row), isEstimate: isEstimated(process, column),
        isFaded: byCategory && !view.isInCategory({category: row.name}),
    }));

    if (!process.isDiff)
        return bar(partsOf(row => row), process.total[column]);
    const scale = largest(process.total.sides, side => side[column]);
    return ['Old', 'New'].map((name, side) => element(
        'div.side', element('span', name), bar(partsOf(row => row.sides[side]), scale)));
}

function ledgerColumns(process, palette, grouping, column) {
    const byCategory = grouping === 'category';
    const isEnd = LEDGER_COLUMNS.includes(column);
    const startOf = row => row.residentAtStart ?? sum(process.categories, startOf);
    const figures =
        isEnd ? ['resident', 'committed', 'reserved', 'malloc', 'count', byCategory && 'peak']
              : [column, column === 'at-death' && 'gained'];
    // Rows of sites, unlike categories, have only what samples gave them.
    const isSampled = row => !byCategory && row !== process.total && report.latest.hasTouches;
    const usage = name => name !== 'resident' ? usageColumn(process, name) : numberColumn(
        COLUMN_TITLES[name], row => row[name],
        (_, row) => usageCell(name, row, isEstimated(process, name) || isSampled(row)));

    return [
        textColumn(capitalised(grouping), row => row.name,
                   row => row === process.total ? 'Total' : palette.label(row.name)),
        !process.isDiff && numberColumn('Share', row => row[column],
                                        amount => shareText(amount, process.total[column])),
        isEnd && byCategory && process.hasStart &&
            numberColumn('Resident since start', row => row.resident - startOf(row),
                         change => changeCell(change, sizeText(change))),
        ...measuredColumns(process, figures.filter(Boolean)).map(usage),
        !isEnd && process.hasMalloc && column === 'at-peak' &&
            {...usageColumn(process, 'malloc'), title: 'Live at the end'},
    ];
}

function momentNote({column, time}) {
    const when = [MOMENT_TITLES[column], time !== undefined && `, ${momentText(time)} into the trace`];

    if (column === 'at-death') {
        return note('Estimates of what was resident at ', when,
                    '. They cover blocks, own mappings and sampled pages.');
    }
    return note('What was live at ', when,
                ', resident or not. The flame graph and the sites show that moment too.');
}

function ledgerSection(view) {
    const {process} = view;
    const columns = measuredColumns(process, LEDGER_COLUMNS);
    const shown = () => state.oneOf('ledger.show', columns) ?? columns[0];
    // Threads and sizes are known only for the end.
    const groupings = () => process.isDiff ? ['category']
        : ['category', 'function', 'module', ...view.moment() ? [] : ['thread', 'size']];
    const grouping = () => state.oneOf('ledger.by', groupings()) ??
                           groupings().find(name => name === report.grouping) ?? 'category';
    const controls = live(() => [
        !view.moment() && columnChoice('Show', 'ledger.show', columns, shown),
        !process.isDiff && choice('By', 'ledger.by', groupings().map(name => [name, name]), grouping),
    ]);

    return section('ledger', 'Ledger', [view.momentChoice(), controls], live(() => {
        const column = view.moment()?.column ?? shown();
        const byCategory = grouping() === 'category';
        const rows = (byCategory ? process.categories : process[grouping()])
            .filter(row => !view.moment() || (row.sides ?? [row]).some(side => side[column]));
        const palette = byCategory ? view.palette : new Palette(rows.map(row => row.name));

        return [
            view.moment() && momentNote(view.moment()),
            ledgerBars(view, palette, rows, column, byCategory),
            table({
                key: 'ledger',
                columns: ledgerColumns(process, palette, grouping(), column),
                rows,
                noun: 'rows',
                sortBy: COLUMN_TITLES[column],
                footer: process.total,
                changesFor: byCategory ? row => categoryToggle(view, row) : null,
                isChosen: row => byCategory && row.name === view.category(),
            }),
        ];
    }));
}
