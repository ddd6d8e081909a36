// Puts the page together, and keeps it in step with the address.

// Shorter than their headings.
const MENU_TITLES = {changes: 'Changes', heap: 'Heap', lost: 'Lost', waste: 'Waste', sites: 'Sites',
                     map: 'Map', events: 'Events', exits: 'Exits'};

function processSections(view, cgroup) {
    const {process} = view;
    const {isDiff} = process;

    return [
        summarySection(view),
        isDiff && changesSection(view),
        cgroup,
        ledgerSection(view),
        ...askRuntimes(process, 'section'),
        !isDiff && timelineSection(view),
        heapSection(view),
        process.census && [typesSection(view), lostSection(view)],
        !isDiff && wasteSection(view),
        flameSection(view),
        sitesSection(view),
        !isDiff && mapSection(view),
        process.events?.length > 0 && eventsSection(view),
    ];
}

// What narrows the whole view stays in sight, with a way to undo it.
function narrowings(view) {
    const chip = (text, changes) => Object.assign(
        button(Object.keys(changes)[0], changes, element('span.name', text), '✕'),
        {className: 'chip', title: `Undo: ${text}`});

    return [
        view.category() !== undefined && chip(`Category: ${view.category()}`, {category: null}),
        view.cause() && chip(`Cause: ${view.cause().origin ?? view.cause().id}`, {cause: null}),
        view.moment() && chip(`At ${MOMENT_TITLES[view.moment().column]}`, {weight: view.endWeight}),
    ];
}

function menu(main, process) {
    const places = [...main.querySelectorAll('section')];

    return [
        process && isInexact(process) &&
            Object.assign(link('summary', {}, 'NOT EXACT'), {className: 'badge severe'}),
        places.map(place => link(place.id, {}, MENU_TITLES[place.id] ?? place.ariaLabel)),
    ];
}

// Only for an address that came from outside, since a control takes such keys away.
function addressNotice() {
    const lacksPlace = state.place && !document.getElementById(state.place);
    const strays = [...lacksPlace ? [`#${state.place}`] : [],
                    ...state.strayKeys().map(key => `${key}=${state.query.get(key)}`)];

    return strays.length > 0 &&
           warning('this report has no use for part of its address, and ignores it: ',
                   brief(strays.join(', '), 200));
}

// With so many rows, the sections under the answer take long enough to be worth not waiting for.
const MANY_ROWS = 10000;

// Not for a view that the address or the history names, which may lie anywhere on the page.
function showsAnswerFirst() {
    const rows = ({sites, census}) => sites.length + (census?.groups.length ?? 0);

    return !report.isDiff && !location.hash && !history.state && report.lead &&
           rows(report.lead) >= MANY_ROWS;
}

function painted() {
    return new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
}

async function start() {
    const [links, chips, notice, ofProcess] =
        ['div.links', 'div.chips', 'div', 'div'].map(tag => element(tag));
    const hasSeveral = report.processes.length > 1;
    const cgroup = report.cgroups?.length > 0 && cgroupSection();
    // It comes before a list of processes, after the totals of an only one, and last if it says
    // little.
    const cgroupPlace = !report.cgroups?.some(isCgroupNotable) ? 'last'
                      : report.processes.length === 1 ? 'within' : 'first';
    const cgroupIf = place => place === cgroupPlace && cgroup;
    const main = element(
        'main', titleBlock(), !report.isDiff && causesSection(), cgroupIf('first'),
        hasSeveral && processesSection(), ofProcess, cgroupIf('last'),
        report.exits?.length > 0 && exitsSection());

    notice.id = 'address-notice';
    fill(document.body,
         element('nav', element('b', 'nmtrace'), links,
                 checkbox('Exact bytes', 'bytes', report.inBytes), chips, notice),
         main, tooltip);
    if (showsAnswerFirst()) {
        Object.assign(document.body, {inert: true, ariaBusy: true});
        fill(ofProcess, note('Drawing the other sections…'));
        await painted();
        Object.assign(document.body, {inert: false, ariaBusy: null});
    }
    state.follow(() => {
        const process = chosenProcess();
        const view = process && new ProcessView(process);

        document.title = process ? `${process.comm} ${process.pid} – nmtrace` : 'nmtrace';
        fill(ofProcess, view && processSections(view, cgroupIf('within')));
        fill(links, menu(main, process));
        fill(chips, view && live(() => narrowings(view)));
    });
    state.follow(() => {
        state.read(WHOLE_QUERY);
        fill(notice);
    });
    return notice;
}

// The browser itself scrolls back to where a step was left.
function arrive(notice) {
    fill(notice, addressNotice());
    fitToWindow();
    if (!history.state?.isVisited)
        showPlace();
    history.replaceState({isVisited: true}, '');
}

const notice = await start();
arrive(notice);
onresize = fitToWindow;
onpointerdown = onwheel = hideTooltip;
onpopstate = () => {
    state.readAddress();
    keepingPlace(() => state.refresh());
    arrive(notice);
};
