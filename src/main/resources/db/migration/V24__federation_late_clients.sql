-- How many of the client's latest assignments, in a row, were still under way when their round closed.
alter table federation_client add column late_in_a_row integer not null default 0;
create index federation_client_late on federation_client (job, late_in_a_row);
