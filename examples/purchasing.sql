-- A small purchasing department. Its dates count from today, so something is always late.

create table buyers (
  buyer_id integer primary key,
  name text not null,
  email text not null,
  manager_email text not null
);

create table suppliers (
  supplier_id integer primary key,
  name text not null,
  email text not null,
  lang text not null default 'en-GB',
  currency text not null default 'EUR'
);

create table parts (
  part_id integer primary key,
  name text not null,
  buyer_id integer not null references buyers,
  price numeric(10, 2) not null
);

create table orders (
  order_id integer primary key,
  supplier_id integer not null references suppliers,
  buyer_id integer not null references buyers,
  total numeric(12, 2) not null,
  status text not null check (status in ('requested', 'approved', 'rejected', 'placed', 'received')),
  due_date date not null,
  decided_by text,
  note text
);

create table invoices (
  invoice_id integer primary key,
  order_id integer not null references orders,
  amount numeric(12, 2) not null,
  on_hold boolean not null default false,
  hold_reason text
);

-- Money that suppliers owe back, for returned goods.
create table refunds (
  refund_id integer primary key,
  order_id integer not null references orders,
  amount numeric(12, 2) not null,
  due_date date not null,
  paid boolean not null default false
);

create table sensors (
  sensor_id integer primary key,
  name text not null,
  period interval not null
);

create table readings (
  sensor_id integer not null references sensors,
  read_at timestamptz not null,
  celsius numeric(4, 1) not null,
  primary key (sensor_id, read_at)
);

insert into buyers values
  (1, 'Ann Okafor', 'ann@example.com', 'dana@example.com'),
  (2, 'Raj Mehta', 'raj@example.com', 'dana@example.com'),
  (3, 'Zoë Lindgren', 'zoe@example.com', 'dana@example.com');

insert into suppliers values
  (1, 'Brightwater Pumps', 'accounts@brightwater.example', 'en-GB', 'GBP'),
  (2, 'Müller & Söhne', 'buchhaltung@mueller.example', 'de', 'EUR'),
  (3, '山田精機', 'keiri@yamada.example', 'en-GB', 'USD');

insert into parts values
  (1, 'Impeller, 120 mm', 1, 84.50),
  (2, 'Seal kit', 2, 12.90),
  (3, 'Ball bearing 6204', 3, 4.15);

insert into orders (order_id, supplier_id, buyer_id, total, status, due_date) values
  (4701, 1, 1, 1280.00, 'received', current_date - 30),
  (4702, 2, 2, 640.50, 'received', current_date - 21),
  (4703, 3, 3, 2150.00, 'placed', current_date - 6),
  (4704, 1, 1, 310.75, 'placed', current_date - 2),
  (4705, 2, 1, 980.00, 'placed', current_date + 4),
  (4706, 3, 2, 4420.10, 'placed', current_date + 11),
  (4711, 1, 1, 12400.00, 'requested', current_date + 20),
  (4712, 3, 2, 7850.00, 'requested', current_date + 25);

insert into invoices (invoice_id, order_id, amount) values
  (9001, 4701, 1280.00),
  (9002, 4702, 790.50);

insert into refunds (refund_id, order_id, amount, due_date) values
  (1, 4701, 169.00, current_date - 10);

insert into sensors values
  (1, 'Cold room', '1 day'),
  (2, 'Loading dock', '10 minutes');

insert into readings values
  (1, now(), 4.1),
  (2, now() - interval '3 hours', 11.8);
