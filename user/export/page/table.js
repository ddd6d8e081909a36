// A sortable table that shows one page of its rows, so its cost does not grow with their number.

const PAGE_ROWS = 15;

// A column has a title, key(row) to sort by, show(row) for its cell, and `kind`, a CSS class.
// Numbers sort largest first, whatever their sign, unless `ascending` is set.
function textColumn(title, key, show = row => element('span.name', {title: key(row)}, key(row))) {
    return {title, key, show, kind: 'text', ascending: true};
}

function wideColumn(...text) {
    return {...textColumn(...text), kind: 'wide'};
}

// A `figure` that is undefined was not measured.
function numberColumn(title, figure, format) {
    return {
        title, kind: 'number',
        key: row => figure(row) === undefined ? -1 : Math.abs(figure(row)),
        show: row => figure(row) === undefined ? notMeasured() : format(figure(row), row),
    };
}

function usageCell(column, usage, isEstimate) {
    const text = amountText(column, usage[column]);
    const title = (usage.sides ?? [usage]).map(side => countText(side[column])).join(' → ');

    return element(usage[column] ? 'span' : 'span.faint.zero', {title}, estimatedIf(
        isEstimate && usage[column], usage.sides ? changeCell(usage[column], text) : text));
}

function usageColumn(process, column) {
    return numberColumn(COLUMN_TITLES[column], row => row[column],
                        (_, row) => usageCell(column, row, isEstimated(process, column, row)));
}

// Rows in the order of their keys. Few tables are ever turned, and a first page needs no full sort.
class Ranking {
    constructor(rows, keyOf, sign) {
        const keys = rows.map(row => keyOf(row));

        this.rows = rows;
        this.indices = rows.map((_, index) => index);
        this.compare = (a, b) => keys[a] < keys[b] ? -sign : keys[a] > keys[b] ? sign : a - b;
    }

    placeOf(row) {
        const own = this.rows.indexOf(row);

        return sum(this.indices, index => this.compare(index, own) < 0);
    }

    leaders(count) {
        const best = [];

        for (const index of this.indices) {
            if (best.length === count && this.compare(index, best[count - 1]) > 0)
                continue;
            best.splice(best.findLastIndex(other => this.compare(other, index) < 0) + 1, 0, index);
            best.length = Math.min(best.length, count);
        }
        return best;
    }

    slice(first, end) {
        const order = first ? this.indices.sort(this.compare) : this.leaders(end);

        return order.slice(first, end).map(index => this.rows[index]);
    }
}

// Its keys in the state are KEY.sort, KEY.page and KEY.row, which is the id of the open row.
class Table {
    // A click on a row makes changesFor(row), or opens details(row) below it. `outOf` is the number
    // of rows before any filter.
    constructor({key, columns, rows, outOf = rows.length, sortBy, noun, footer, changesFor, isChosen,
                 details}) {
        Object.assign(this, {key, rows, outOf, noun, changesFor, isChosen, details});
        this.columns = columns.filter(Boolean);
        this.usual = this.columns.find(column => column.title === sortBy) ?? this.columns[0];
        [this.head, this.body, this.foot] = ['thead', 'tbody', 'tfoot'].map(tag => element(tag));
        this.pager = element('div.pager');
        this.node = element('div', {id: `${key}-table`}, element(
            'div.scroller', element('table', this.head, this.body, this.foot)), this.pager);
        state.follow(() => fill(this.foot, footer && element('tr', this.cells(footer))));
        state.follow(() => this.sort());
    }

    sort() {
        const nameOf = column => column.title.toLowerCase().replaceAll(' ', '-');
        const orders = this.columns.flatMap(column => [
            {id: nameOf(column), column}, {id: `-${nameOf(column)}`, column, isReversed: true}]);
        const {column, isReversed} = state.row(`${this.key}.sort`, orders) ?? {column: this.usual};
        const sign = Boolean(column.ascending) === Boolean(isReversed) ? -1 : 1;
        const ranking = new Ranking(this.rows, column.key, sign);
        const heading = other => {
            const order = other !== column ? null : sign > 0 ? 'ascending' : 'descending';
            const next = (other === column && !isReversed ? '-' : '') + nameOf(other);

            return element(`th.${other.kind}`, {ariaSort: order}, button(
                `${this.key} ${other.title}`, {[`${this.key}.sort`]: next}, other.title));
        };

        fill(this.head, element('tr', this.columns.map(heading)));
        state.follow(() => this.turn(ranking));
    }

    // Unless the address names a page, it is that of the open row.
    turn(ranking) {
        const count = this.rows.length;
        const opened = this.details && state.row(`${this.key}.row`, this.rows);
        const isPage = text => /^[1-9]\d*$/.test(text) && (text - 1) * PAGE_ROWS < count;
        const page =
            state.read(`${this.key}.page`, text => isPage(text) ? Number(text) : undefined) ??
            (opened ? Math.floor(ranking.placeOf(opened) / PAGE_ROWS) + 1 : 1);
        const first = (page - 1) * PAGE_ROWS;
        const end = Math.min(first + PAGE_ROWS, count);
        const range = `${countText(first + 1)}–${countText(end)} of ${countText(count)}`;
        const hidden = count < this.outOf ? `, filtered from ${countText(this.outOf)}` : '';
        const turner = (text, to, isPossible) =>
            button(`${this.key} ${text}`, isPossible ? {[`${this.key}.page`]: to} : null, text);

        fill(this.body,
             ranking.slice(first, end).map(row => this.lines(row, row === opened, page)));
        fill(this.pager,
             (hidden || count > PAGE_ROWS) &&
                 element('span', count ? `${range} ${this.noun}${hidden}` : `No ${this.noun} match`),
             count > PAGE_ROWS &&
                 [turner('Previous', page - 1, page > 1), turner('Next', page + 1, end < count)]);
    }

    // A narrow window shows each figure's title beside it.
    cells(row) {
        return this.columns.map(column => {
            const cell = element(`td.${column.kind}`, column.show(row));

            cell.dataset.title = column.title;
            return cell;
        });
    }

    lines(row, isOpen, page) {
        const line = element(isOpen || this.isChosen?.(row) ? 'tr.chosen' : 'tr', this.cells(row));
        const choose = () => update(this.changesFor?.(row) ?? {
            [`${this.key}.row`]: isOpen ? null : row.id,
            [`${this.key}.page`]: page > 1 ? page : null
        });

        if (this.changesFor || this.details) {
            named(`${this.key} ${row.id}`, line).tabIndex = 0;
            line.onclick = choose;
            line.onkeydown = event => {
                if (event.target === line && (event.key === 'Enter' || event.key === ' ')) {
                    event.preventDefault();
                    choose();
                }
            };
        }
        const colSpan = this.columns.length;
        return [line, isOpen && element('tr.details', element('td', {colSpan}, this.details(row)))];
    }
}

function table(options) {
    return new Table(options).node;
}
