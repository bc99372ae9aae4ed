-- Queries of other shapes than those in queries/, to show whether a gain on those is general. Both engines run this text.

-- name: two_keys
SELECT channel, city, weighted_avg(rating, quantity) FROM events GROUP BY channel, city;

-- name: skewed_groups
SELECT user_id, COUNT(*), MAX(amount) FROM events GROUP BY user_id;

-- name: groups_of_a_function
SELECT clean_city(city), COUNT(*), weighted_avg(failed_logins, quantity) FROM events GROUP BY clean_city(city);

-- name: long_keys
SELECT tags, COUNT(*) FROM events GROUP BY tags;

-- name: distinct_count
SELECT channel, COUNT(DISTINCT user_id) FROM events GROUP BY channel;

-- name: join_and_group
SELECT u.home_city, SUM(e.amount * fx_rate(u.currency))
FROM events AS e JOIN users AS u ON e.user_id = u.user_id GROUP BY u.home_city;

-- name: outer_join_of_text
SELECT e.event_id, u.currency FROM events AS e LEFT JOIN users AS u ON e.user_id = u.user_id AND u.tier > 0;

-- name: sparse_semi_join
SELECT event_id FROM events WHERE device_id IN (SELECT device_id FROM events WHERE amount > 2000);

-- name: rare_rows
SELECT event_id, mask_phone(phone) FROM events WHERE rating = 100 AND channel = 3;

-- name: chinese_text
SELECT event_id, clean_city(city) FROM events;

-- name: substrings
SELECT event_id, SUBSTRING(url FROM 9 FOR 14) || RIGHT(card_no, 4) FROM events;

-- name: logarithms
SELECT event_id, LN(amount + 1) * COS(lat) + SQRT(lon) FROM events;

-- name: top_rows
SELECT event_id, amount FROM events WHERE amount IS NOT NULL ORDER BY amount DESC, event_id LIMIT 100;
