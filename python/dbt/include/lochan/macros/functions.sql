{# dbt's cross-database macros, where its default is not DuckDB's SQL. #}

{% macro lochan__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro lochan__snapshot_get_time() -%}
  make_timestamp(epoch_us(now()))
{%- endmacro %}

{% macro lochan__snapshot_string_as_time(timestamp) -%}
  timestamp '{{ timestamp }}'
{%- endmacro %}

{% macro lochan__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ from_date_or_timestamp }} + ({{ interval }}) * interval 1 {{ datepart }})
{%- endmacro %}

{# dbt counts the boundaries that lie between, and its weeks start on Sunday. #}
{% macro lochan__datediff(first_date, second_date, datepart) -%}
  {%- if datepart | lower == 'week' -%}
    date_diff('week', date_trunc('week', cast({{ first_date }} as date) + 1),
                      date_trunc('week', cast({{ second_date }} as date) + 1))
  {%- else -%}
    date_diff('{{ datepart }}', cast({{ first_date }} as timestamp), cast({{ second_date }} as timestamp))
  {%- endif -%}
{%- endmacro %}

{% macro lochan__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  array_to_string(
    list({{ measure }} {{ order_by_clause or '' }}){% if limit_num %}[1:{{ limit_num }}]{% endif %},
    {{ delimiter_text }})
{%- endmacro %}

{% macro lochan__safe_cast(field, type) -%}
  try_cast({{ field }} as {{ type }})
{%- endmacro %}

{% macro lochan__array_construct(inputs, data_type) -%}
  {% if inputs %}[{{ inputs | join(', ') }}]{% else %}cast([] as {{ data_type }}[]){% endif %}
{%- endmacro %}
