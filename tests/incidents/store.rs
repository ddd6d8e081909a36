// Three containers that only grow. The two large ones double, so they seldom allocate.
use std::collections::HashMap;
use std::time::Duration;

#[derive(Default)]
struct Store {
    seen: HashMap<u64, [u64; 8]>,
    log: Vec<[u64; 16]>,
    names: HashMap<u64, String>,
}

impl Store {
    #[inline(never)]
    fn mark_seen(&mut self, id: u64) {
        self.seen.insert(id, [id; 8]);
    }

    #[inline(never)]
    fn audit(&mut self, id: u64) {
        self.log.push([id; 16]);
    }

    #[inline(never)]
    fn name(&mut self, id: u64) {
        self.names.insert(id, format!("user-{:0100}", id));
    }
}

fn main() {
    let mut store = Store::default();

    println!("ready");
    std::io::stdin().read_line(&mut String::new()).unwrap();
    for id in 1.. {
        store.mark_seen(id);
        store.audit(id);
        if id % 20 == 0 {
            store.name(id);
        }
        if id == 200_000 {
            println!("running");
        }
        if id > 200_000 && id % 100 == 0 {
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
