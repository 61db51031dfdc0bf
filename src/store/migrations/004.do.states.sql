-- Most actions are a check's own, and the default spares rewriting them.
alter table rowbell.actions add batch_kind text not null default 'check';
update rowbell.actions
set batch_kind = case when batch like 'request/%/response' then 'response' else split_part(batch, '/', 1) end
where batch not like 'check/%';
alter table rowbell.actions alter batch_kind drop default;

-- Why a running check is being cancelled.
alter table rowbell.checks add cancel_reason text;
update rowbell.checks set cancel_reason = error, error = null where status = 'running' and error is not null;
