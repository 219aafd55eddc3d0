-- Running totals of gloo_address, so that a rank's call need not read the other ranks' rows.
create table gloo_group (
    job       varchar(128) not null references job (name) on delete cascade,
    scope     varchar(256) not null,
    addresses int not null,
    bytes     bigint not null,
    done      int not null,
    primary key (job, scope)
);
insert into gloo_group (job, scope, addresses, bytes, done)
select job, scope, count(*), sum(octet_length(content)), count(case when done then 1 end)
from gloo_address
group by job, scope;
