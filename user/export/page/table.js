// A sortable table that shows one page of its rows, so its cost does not grow with their number.

const PAGE_ROWS = 15;

// A column has a title, key(row) to sort by, show(row) for its cell, and `kind`, a CSS class.
// Numbers sort largest first unless `ascending` is set.
function textColumn(title, key, show = row => element('span.name', {title: key(row)}, key(row))) {
    return {title, key, show, kind: 'text', ascending: true};
}

function numberColumn(title, key, format) {
    return {title, key, show: row => format(key(row), row), kind: 'number'};
}

function changeCell(change, text) {
    return element(change > 0 ? 'span.grew' : change < 0 ? 'span.shrank' : 'span.faint',
                   signed(change, text));
}

function usageCell(column, usage) {
    const text = amountText(column, usage[column]);
    const title = (usage.sides ?? [usage]).map(side => countText(side[column])).join(' → ');

    return element(usage[column] ? 'span' : 'span.faint', {title},
                   usage.sides ? changeCell(usage[column], text) : text);
}

function usageColumn(column) {
    return numberColumn(COLUMN_TITLES[column], row => row[column],
                        (_, row) => usageCell(column, row));
}

class Table {
    // A click on a row calls onChoose(row), or opens details(row) below it.
    constructor({columns, rows, sortBy, noun, onChoose, details, footer, isChosen}) {
        Object.assign(this, {columns, noun, onChoose, details, footer, isChosen});
        this.rows = [...rows];
        this.accepts = () => true;
        this.body = element('tbody');
        this.pager = element('div.pager');
        this.headings = columns.map(column => element(
            `th.${column.kind}`, element('button', {onclick: () => this.sort(column)}, column.title)));
        this.node = element('div', element('div.scroller', element(
            'table', element('thead', element('tr', this.headings)), this.body,
            footer && element('tfoot', element('tr', this.cells(footer))))), this.pager);
        this.sort(columns.find(column => column.title === sortBy) ?? columns[0]);
    }

    sort(column) {
        this.ascending = column === this.column ? !this.ascending : Boolean(column.ascending);
        this.column = column;
        const sign = this.ascending ? 1 : -1;
        this.rows = this.rows.map(row => ({row, key: column.key(row)}))
            .sort((a, b) => a.key < b.key ? -sign : a.key > b.key ? sign : 0)
            .map(({row}) => row);
        this.headings.forEach((heading, index) => heading.ariaSort =
            this.columns[index] !== column ? null : this.ascending ? 'ascending' : 'descending');
        this.filter(this.accepts);
    }

    filter(accepts) {
        this.accepts = accepts;
        this.shown = this.rows.filter(accepts);
        this.turnTo(0);
    }

    reveal(row) {
        const index = Math.max(0, this.shown.indexOf(row));

        this.opened = row;
        this.turnTo(index - index % PAGE_ROWS);
    }

    cells(row) {
        return this.columns.map(column => element(`td.${column.kind}`, column.show(row)));
    }

    choose(row) {
        if (this.details)
            this.opened = this.opened === row ? null : row;
        this.onChoose?.(row);
        this.turnTo(this.first);
        this.body.querySelector('.chosen')?.focus({preventScroll: true});
    }

    lines(row) {
        const line = element('tr', this.cells(row));

        if (this.onChoose || this.details) {
            line.tabIndex = 0;
            line.onclick = () => this.choose(row);
            line.onkeydown = event => event.key === 'Enter' && this.choose(row);
            line.classList.toggle('chosen', Boolean(row === this.opened || this.isChosen?.(row)));
        }
        const colSpan = this.columns.length;
        return [line, row === this.opened &&
                          element('tr.details', element('td', {colSpan}, this.details(row)))];
    }

    turnTo(first) {
        const count = this.shown.length;
        const end = Math.min(first + PAGE_ROWS, count);
        const button = (text, to, disabled) =>
            element('button', {disabled, onclick: () => this.turnTo(to)}, text);
        const hidden = count < this.rows.length ? `, filtered from ${countText(this.rows.length)}` : '';

        this.first = first;
        fill(this.body, this.shown.slice(first, end).map(row => this.lines(row)));
        fill(this.pager,
             (hidden || count > PAGE_ROWS) && element('span', count
                 ? `${countText(first + 1)}–${countText(end)} of ${countText(count)} ${this.noun}${hidden}`
                 : `No ${this.noun} match`),
             count > PAGE_ROWS && [button('Previous', first - PAGE_ROWS, !first),
                                   button('Next', end, end === count)]);
    }
}
