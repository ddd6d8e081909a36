// The ledger: a bar whose parts add up to the total, and its table.

const LEDGER_COLUMNS = ['resident', 'committed', 'reserved', 'malloc'];
const MIN_BAR_SHARE = 0.002;

// `usageOf` picks a side of a diff. `scale` is the amount that fills the width.
function ledgerBar(view, rows, column, usageOf, scale, onChoose) {
    const amountOf = row => usageOf(row)[column];
    const total = sum(rows, amountOf);
    const isWide = row => amountOf(row) > MIN_BAR_SHARE * scale;
    const narrow = rows.filter(row => amountOf(row) && !isWide(row));
    const part = (name, amount, text, onclick) => withTooltip(
        element('div.part',
                {onclick, style: {width: `${100 * amount / scale}%`,
                                  background: view.palette.colour(name)}},
                amount > 0.05 * scale && [element('b', text), element('span', sizeText(amount))]),
        () => [element('b', text),
               `${exactSizeText(amount)}, ${shareText(amount, total)} of ${sizeText(total)}`]);

    return element(
        'div.bar',
        rows.filter(isWide).map(row => part(row.name, amountOf(row), row.name, () => onChoose?.(row))),
        narrow.length > 0 && part(null, sum(narrow, amountOf), counted(narrow.length, 'smaller row')));
}

function ledgerBars(view, rows, column, onChoose) {
    const {total} = view.process;
    const ordered = [...rows].sort((a, b) => (b.sides?.[1] ?? b)[column] - (a.sides?.[1] ?? a)[column]);

    if (!total.sides)
        return ledgerBar(view, ordered, column, row => row, total[column], onChoose);
    const scale = largest(total.sides, side => side[column]);
    return ['Old', 'New'].map((name, side) => element(
        'div.side', element('span', name),
        ledgerBar(view, ordered, column, row => row.sides[side], scale, onChoose)));
}

function ledgerColumns({process, palette}, grouping, column) {
    const byCategory = grouping === 'category';
    const name = row => row.name ?? 'Total';
    const startOf = row => row.residentAtStart ?? sum(process.categories, startOf);
    const figures = ['resident', 'committed', 'reserved', 'malloc', 'count'];

    if (byCategory && !process.isDiff)
        figures.push('peak');
    return [
        textColumn(grouping[0].toUpperCase() + grouping.slice(1), name,
                   row => row === process.total ? 'Total' : palette.label(row.name)),
        !process.isDiff && numberColumn('Share', row => row[column],
                                        amount => shareText(amount, process.total[column])),
        byCategory && process.hasStart &&
            numberColumn('Resident since start', row => row.resident - startOf(row),
                         change => changeCell(change, sizeText(change))),
        ...measuredColumns(process, figures).map(usageColumn),
    ].filter(Boolean);
}

function ledgerSection(view) {
    const {report, process} = view;
    const columns = measuredColumns(process, LEDGER_COLUMNS);
    const groupings = process.isDiff ? ['category'] : ['category', 'module', 'thread', 'size'];
    const contents = element('div');
    let grouping = groupings.includes(report.grouping) ? report.grouping : 'category';
    let column = columns[0];
    let table;

    function draw() {
        const byCategory = grouping === 'category';
        const rows = byCategory ? process.categories : process[grouping];
        const onChoose = byCategory
            ? row => view.chooseCategory(view.category === row.name ? null : row.name)
            : null;

        table = new Table({
            columns: ledgerColumns(view, grouping, column), rows, sortBy: COLUMN_TITLES[column],
            noun: 'rows', footer: process.total, onChoose, isChosen: row => row.name === view.category,
        });
        fill(contents, ledgerBars(view, rows, column, onChoose), table.node);
    }

    draw();
    view.onCategory(() => table.turnTo(table.first));
    return section('ledger', 'Ledger', [
        columnChoice('Show', columns, column, chosen => { column = chosen; draw(); }),
        groupings.length > 1 && choice('By', groupings.map(name => [name, name]), grouping,
                                       chosen => { grouping = chosen; draw(); }),
    ], contents);
}
