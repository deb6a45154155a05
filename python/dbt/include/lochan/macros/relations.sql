{% macro lochan__create_schema(relation) %}
  {% do run_query('create database if not exists ' ~ relation.without_identifier()) %}
{% endmacro %}

{% macro lochan__drop_schema(relation) %}
  {% do run_query('drop database if exists ' ~ relation.without_identifier() ~ ' cascade') %}
{% endmacro %}

{# There are no temporary tables. A temporary view stands in for one, and is known by having no schema. #}
{% macro lochan__make_temp_relation(base_relation, suffix) %}
  {{ return(api.Relation.create(identifier=base_relation.identifier ~ suffix, type='view')) }}
{% endmacro %}

{% macro lochan__create_table_as(temporary, relation, sql) -%}
  {{ lochan_sql_header() }}
  {% if temporary -%}
    create or replace temporary view {{ relation.render() }} as
    {{ sql }}
  {%- else -%}
    {{ adapter.create_table_sql(relation, config, sql) }}
  {%- endif -%}
{%- endmacro %}

{% macro lochan__create_view_as(relation, sql) -%}
  {{ lochan_sql_header() }}
  {{ adapter.create_view_sql(relation, config, sql) }}
{%- endmacro %}

{% macro lochan_sql_header() -%}
  {% if config.get('sql_header') %}{{ config.get('sql_header') }}
  ;{% endif %}
{%- endmacro %}

{% macro lochan__drop_relation(relation) %}
  {% do run_query('drop ' ~ relation.type ~ ' if exists ' ~ relation.render()) %}
{% endmacro %}

{% macro lochan__rename_relation(from_relation, to_relation) %}
  {% call statement('rename_relation') %}
    alter {{ from_relation.type or 'table' }} {{ from_relation.render() }} rename to {{ to_relation.render() }}
  {% endcall %}
{% endmacro %}

{% macro lochan__get_catalog(information_schema, schemas) %}
  {{ return(adapter.describe_schemas(schemas)) }}
{% endmacro %}

{% macro lochan__get_columns_in_relation(relation) %}
  {{ return(adapter.get_columns_in_relation(relation)) }}
{% endmacro %}

{# The header is a statement of its own, and has run by the time that a contract is checked. #}
{% macro lochan__get_empty_subquery_sql(select_sql, select_sql_header=none) %}
  select * from (
    {{ select_sql }}
  ) limit 0
{% endmacro %}

{% macro lochan__create_columns(relation, columns) %}
  {% set types = {} %}
  {% for column in columns %}
    {% do types.update({column.name: adapter.table_type_for(column.data_type)}) %}
  {% endfor %}
  {% do adapter.add_columns(relation, types) %}
{% endmacro %}

{% macro lochan__alter_relation_add_remove_columns(relation, add_columns, remove_columns) %}
  {% do create_columns(relation, add_columns or []) %}
  {% do lochan_drop_columns(relation, (remove_columns or []) | map(attribute='name')) %}
{% endmacro %}

{% macro lochan_drop_columns(relation, names) %}
  {% for name in names %}
    {% do run_query('alter table ' ~ relation.render() ~ ' drop column ' ~ adapter.quote(name)) %}
  {% endfor %}
{% endmacro %}

{% macro lochan__alter_column_type(relation, column_name, new_column_type) %}
  {% call statement('alter_column_type') %}
    alter table {{ relation.render() }} alter column {{ adapter.quote(column_name) }} type {{ new_column_type }}
  {% endcall %}
{% endmacro %}

{# A relation's own description is part of the statement that creates it. #}
{% macro lochan__persist_docs(relation, model, for_relation, for_columns) %}
  {% if for_columns and config.persist_column_docs() %}
    {% set stored = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list %}
    {% for name, column in model.columns.items() if column.description and name | lower in stored %}
      {% call statement('persist_docs') %}
        alter table {{ relation.render() }} alter column {{ adapter.quote(name) }}
        comment '{{ escape_single_quotes(column.description) }}'
      {% endcall %}
    {% endfor %}
  {% endif %}
{% endmacro %}
