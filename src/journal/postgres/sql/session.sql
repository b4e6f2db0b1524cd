-- Below the client's own patience, so that a long wait ends in a sure answer.
SET lock_timeout = '4s';
SET tcp_user_timeout = '30s';
SET default_transaction_isolation = 'read committed';
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off';
-- Plans are made once, perhaps while the tables are empty.
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
SET jit = off;
