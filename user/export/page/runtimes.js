// What the scripts of runtimes add to the page, by the name of their section in the snapshot.
// `readings` gives pairs for the summary, and `section` a section.

const runtimes = new Map();

function askRuntimes(process, part) {
    return (process.sections ?? []).flatMap(
        data => runtimes.get(data.runtime)?.[part]?.(process, data) ?? []);
}

function runtimeRows({tables}, name) {
    return tables.find(table => table.name === name)?.rows ?? [];
}
