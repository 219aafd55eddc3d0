package dev.ballast.platform.store;

import com.zaxxer.hikari.HikariDataSource;
import dev.ballast.platform.Refusal;
import dev.ballast.platform.store.h2.H2Store;
import dev.ballast.platform.store.move.OtherStore;
import dev.ballast.platform.store.postgres.PostgresStore;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.jdbc.autoconfigure.DataSourceProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.StringUtils;

/** H2 in the data folder, unless a datasource URL is set. */
@Configuration(proxyBeanMethods = false)
class StoreConfiguration {
    @Bean
    Store store(DataSourceProperties source, StoreProperties settings) {
        String url = source.getUrl();
        if (!StringUtils.hasText(url)) {
            OtherStore.refuseIfMoved(settings);
            return new H2Store(settings.folder());
        }
        if (!url.startsWith("jdbc:postgresql:")) {
            throw Refusal.invalid(
                    "spring.datasource.url starts with '%s'; write jdbc:postgresql://host/database, or leave it out for H2",
                    url.replaceFirst("[/;?@].*", ""));
        }
        return new PostgresStore(url, source.getUsername(), source.getPassword());
    }

    @Bean
    @ConfigurationProperties("spring.datasource.hikari")
    HikariDataSource dataSource(Store store) {
        return new ConnectionPool(store);
    }

    @Bean
    Database database(Store store) {
        return store.database();
    }
}
