-- doubt says why the engine may hold another placement than the stored one. Any engine may have restarted unnoticed.
alter table fastdeploy_link add column doubt varchar(16) default 'RESTART' not null;
alter table fastdeploy_link add column cleared_at timestamp with time zone;
alter table fastdeploy_link add column failed_at timestamp with time zone;
