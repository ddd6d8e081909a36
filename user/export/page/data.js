// Reads what html_data.c wrote. In a diff, each usage column holds the change, and `sides` the
// old and the new usage.

const USAGE_COLUMNS = ['malloc', 'count', 'peak', 'at-peak', 'allocations', 'allocated', 'reserved',
                       'committed', 'resident'];

// A site's columns are named as in JSON: "age.oldest" is ageOldest here.
function camelCase(name) {
    return name.replace(/[._](.)/g, (_, letter) => letter.toUpperCase());
}

function readTable({rows, columns}, strings) {
    const readers = {
        plain: cell => cell,
        text: cell => strings[cell],
        texts: cell => cell.map(index => strings[index]),
        table: cell => readTable(cell, strings),
    };
    const fields = columns.map(column => column.split(':'))
        .map(([name, type]) => ({name: camelCase(name), read: readers[type]}));

    return rows.map(cells => {
        const row = {};
        fields.forEach((field, index) => row[field.name] = field.read(cells[index]));
        return row;
    });
}

function takeChanges(rows, sides) {
    rows.forEach((row, index) => {
        const [old, now] = row.sides = sides.slice(2 * index, 2 * index + 2);
        for (const column of USAGE_COLUMNS)
            row[column] = now[column] - old[column];
    });
}

function nameFrames(frames) {
    for (const frame of frames) {
        frame.name =
            frame.function ?? (frame.module ? `${frame.module}+${frame.offset}` : frame.address);
    }
}

function prepareProcess(process, isDiff) {
    process.isDiff = isDiff;
    process.total = isDiff ? {} : process.totals[0];
    if (isDiff) {
        takeChanges([process.total], process.totals);
        takeChanges(process.categories, process.categorySides);
        takeChanges(process.sites, process.siteSides);
        nameFrames(process.oldFrames);
    }
    nameFrames(process.frames);
    for (const holder of [...process.sites, ...process.events ?? []])
        holder.frames = holder.hasOldFrames ? process.oldFrames : process.frames;
}

function readReport() {
    const {root, strings} = JSON.parse(document.getElementById('data').textContent);
    const [report] = readTable(root, strings);

    report.isDiff = report.snapshots.length === 2;
    report.latest = report.snapshots.at(-1);
    report.processes.forEach(process => prepareProcess(process, report.isDiff));
    return report;
}

function sum(rows, value) {
    return rows.reduce((total, row) => total + value(row), 0);
}

function largest(rows, value) {
    return rows.reduce((most, row) => Math.max(most, value(row)), 0);
}

// False where a figure is zero only because nothing measured it.
function isMeasured(process, column) {
    if (column === 'resident')
        return process.wasRead;
    return process.hasMalloc || column === 'reserved' || column === 'committed';
}

function measuredColumns(process, columns) {
    return columns.filter(column => isMeasured(process, column));
}
