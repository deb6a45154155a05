{# The steps that the materializations share. lochan has no transactions, so each makes its rows visible with one
   statement, and uses no intermediate table. #}

{% macro lochan_start(sql) %}
  {% do run_hooks(pre_hooks, inside_transaction=false) %}
  {% do run_hooks(pre_hooks, inside_transaction=true) %}
  {% if config.get('sql_header') %}
    {% do run_query(config.get('sql_header')) %}
  {% endif %}
  {% if config.get('contract').enforced %}
    {% do get_assert_columns_equivalent(sql) %}
  {% endif %}
{% endmacro %}

{# Creates the table or the view, or replaces it. A table that a view replaces is kept until `then(relation)` has
   succeeded too. #}
{% macro lochan_build(relation, sql, seed=none, name='main', then=none) %}
  {% set existing = load_cached_relation(relation) %}
  {% if relation.is_view %}
    {% set create = adapter.create_view_sql(relation, config, sql) %}
  {% else %}
    {% set create = adapter.create_table_sql(relation, config, sql, existing, seed) %}
  {% endif %}
  {% do write(create) %}
  {% call adapter.with_name_free(relation, existing) %}
    {% do store_result(name, response=adapter.build(create, seed)) %}
    {% if then is not none %}
      {% do then(relation) %}
    {% endif %}
  {% endcall %}
{% endmacro %}

{% macro lochan_finish(relation) %}
  {% do persist_docs(relation, model) %}
  {% do run_hooks(post_hooks, inside_transaction=true) %}
  {% do run_hooks(post_hooks, inside_transaction=false) %}
  {{ return({'relations': [relation]}) }}
{% endmacro %}

{% materialization table, adapter='lochan' %}
  {% set relation = this.incorporate(type='table') %}
  {% do lochan_start(sql) %}
  {% do lochan_build(relation, sql) %}
  {{ return(lochan_finish(relation)) }}
{% endmaterialization %}

{% materialization view, adapter='lochan' %}
  {% set relation = this.incorporate(type='view') %}
  {% do lochan_start(sql) %}
  {% do lochan_build(relation, sql, then=lochan_finish) %}
  {{ return({'relations': [relation]}) }}
{% endmaterialization %}

{% materialization seed, adapter='lochan' %}
  {% set relation = this.incorporate(type='table') %}
  {% set seed = load_agate_table() %}
  {% do store_result('agate_table', response='OK', agate_table=seed) %}
  {% set query = adapter.seed_query(seed, config.get('column_types') or {}) %}
  {% do lochan_start(query) %}
  {% do lochan_build(relation, query, seed) %}
  {{ return(lochan_finish(relation)) }}
{% endmaterialization %}

{# dbt's own drops the stored failures before it has the new ones. #}
{% materialization test, adapter='lochan' %}
  {% set failures = get_limit_subquery_sql(sql, config.get('limit')) %}
  {% set relations = [] %}
  {% if config.get('sql_header') %}
    {% do run_query(config.get('sql_header')) %}
  {% endif %}
  {% if should_store_failures() %}
    {% set type = config.get('store_failures_as') or 'table' %}
    {% if type not in ('table', 'view') %}
      {% do exceptions.raise_compiler_error(
        '`store_failures_as` cannot be ' ~ type ~ '. It takes table, view or ephemeral.') %}
    {% endif %}
    {% set relation = api.Relation.create(database, schema, model.alias, type=type) %}
    {% do lochan_build(relation, failures, name='failures') %}
    {% do relations.append(relation) %}
    {% set failures = 'select * from ' ~ relation %}
  {% endif %}
  {% call statement('main', fetch_result=true) %}
    {{ get_test_sql(failures, config.get('fail_calc'), config.get('warn_if'), config.get('error_if'), none) }}
  {% endcall %}
  {{ return({'relations': relations}) }}
{% endmaterialization %}
