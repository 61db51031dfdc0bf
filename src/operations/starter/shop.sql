create table orders (
  order_id integer primary key,
  customer text not null,
  rep_email text not null,
  required_date date not null,
  shipped_date date
);

insert into orders values
  (1001, 'Harbour Bakery', 'ann@example.com', current_date - 4, null),
  (1002, 'Café Lindqvist', 'raj@example.com', current_date - 1, null),
  (1003, 'Northgate Deli', 'ann@example.com', current_date + 5, null),
  (1004, 'Harbour Bakery', 'raj@example.com', current_date - 9, current_date - 10);
