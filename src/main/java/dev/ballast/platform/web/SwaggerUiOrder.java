package dev.ballast.platform.web;

import java.io.IOException;
import java.io.InputStream;
import org.springdoc.core.properties.SwaggerUiConfigParameters;
import org.springdoc.core.properties.SwaggerUiConfigProperties;
import org.springdoc.core.properties.SwaggerUiOAuthProperties;
import org.springdoc.core.providers.ObjectMapperProvider;
import org.springdoc.webmvc.ui.SwaggerIndexPageTransformer;
import org.springdoc.webmvc.ui.SwaggerWelcomeCommon;
import org.springframework.stereotype.Component;

/** Makes Swagger UI list operations in the tour's order. That takes a function, which no setting can hold. */
@Component
class SwaggerUiOrder extends SwaggerIndexPageTransformer {
    private static final String OPTIONS = "SwaggerUIBundle({";
    private static final String SORTER =
            "operationsSorter: (a, b) => a.getIn(['operation', '%1$s']) - b.getIn(['operation', '%1$s']),"
                    .formatted(ApiTour.ORDER);

    SwaggerUiOrder(
            SwaggerUiConfigProperties settings,
            SwaggerUiOAuthProperties oauth,
            SwaggerWelcomeCommon welcome,
            ObjectMapperProvider json) {
        super(settings, oauth, welcome, json);
    }

    @Override
    protected String defaultTransformations(SwaggerUiConfigParameters parameters, InputStream initializer)
            throws IOException {
        return super.defaultTransformations(parameters, initializer).replace(OPTIONS, OPTIONS + SORTER);
    }
}
