// Puts the page together.

// What the sections of one process share.
class ProcessView {
    constructor(report, process) {
        Object.assign(this, {report, process, category: null, listeners: []});
        this.palette = new Palette(process.categories.map(category => category.name));
    }

    onCategory(listener) {
        this.listeners.push(listener);
    }

    // Narrows the flame graph and the sites to one category, or with null to none.
    chooseCategory(name) {
        this.category = name;
        this.listeners.forEach(listener => listener());
    }

    categoryChoice() {
        const names = [null, ...this.process.categories.map(category => category.name)];
        const label = choice('Category', names.map((name, index) => [index, name ?? 'all']), 0,
                             index => this.chooseCategory(names[index]));

        this.onCategory(() => label.control.value = names.indexOf(this.category));
        return label;
    }

    sections() {
        const {isDiff, events} = this.process;

        return [
            summarySection(this),
            ledgerSection(this),
            ...askRuntimes(this.process, 'section'),
            !isDiff && timelineSection(this),
            flameSection(this),
            sitesSection(this),
            !isDiff && mapSection(this),
            events?.length > 0 && eventsSection(this),
        ];
    }
}

class Page {
    constructor(report) {
        this.report = report;
        this.chosen = report.processes.reduce(
            (a, b) => b.total.resident > a.total.resident ? b : a, report.processes[0]);
        this.links = element('div.links');
        this.list = element('div');
        this.process = element('div');
        this.exits = element('div');
        preferences.inBytes = report.inBytes;
        const units = checkbox('Exact bytes', report.inBytes, inBytes => {
            preferences.inBytes = inBytes;
            this.draw();
        });
        fill(document.body, element('nav', element('b', 'nmtrace'), this.links, units),
             element('main', this.list, this.process, this.exits), tooltip);
    }

    draw() {
        const {report} = this;

        fill(this.list, report.processes.length > 1 && processesSection(
            report, process => process === this.chosen, process => this.show(process)));
        fill(this.exits, report.exits?.length > 0 && exitsSection(report));
        this.show(this.chosen);
    }

    show(process) {
        const {report} = this;

        this.chosen = process;
        document.title = process ? `${process.comm} ${process.pid} – nmtrace` : 'nmtrace';
        fill(this.process, process ? new ProcessView(report, process).sections() : [
            element('h1', 'No process was traced'), note(provenance(report.snapshots.at(-1))),
        ]);
        fill(this.links,
             [...document.querySelectorAll('section')].map(node =>
                 element('a', {href: `#${node.id}`}, node.querySelector('h2').textContent)),
             process && isInexact(report, process) &&
                 element('a.badge.severe', {href: '#summary'}, 'NOT EXACT'));
    }
}

new Page(readReport()).draw();
