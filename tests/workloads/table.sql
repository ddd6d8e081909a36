CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, amount REAL, note TEXT);
WITH RECURSIVE counter(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 200000)
INSERT INTO orders SELECT n, printf('customer-%08d', n * 7919 % 200003), n * 1.5, hex(n) FROM counter;
CREATE INDEX by_customer ON orders(customer);
SELECT count(*), max(customer) FROM orders;
